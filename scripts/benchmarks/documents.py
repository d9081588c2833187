"""Made-up documents of the kinds that legitimate mail carries."""

INVOICES = (
    """INVOICE
Northfield Office Supplies Ltd, 14 Mill Lane, Leeds LS1 4AB
Invoice number 2024-0187   Date 5 March 2024   Due date 4 April 2024
Bill to: Harbour Design Studio, Accounts Payable, 3 Quay Street, Bristol
Description   Quantity   Unit price   Amount
A4 copier paper, box of five reams   4   21.50   86.00
Toner cartridge, black   2   64.00   128.00
Delivery   1   7.50   7.50
Subtotal 221.50   VAT at 20% 44.30   Total due £265.80
Payment terms: 30 days. Please pay by bank transfer and quote the invoice number.
Thank you for your business.""",
    """Lakeside Consulting LLC
1200 Market Street, Suite 400, Denver, CO 80202   Phone (303) 555-0142
Invoice #5521   Customer ID 88214   Purchase order 4471   Terms: Net 30
Professional services for February
Requirements workshop, 12 hours at $150.00   $1,800.00
Database migration, 20 hours at $150.00   $3,000.00
Travel expenses   $312.40
Total $5,112.40   Payments received $0.00   Balance due $5,112.40
Make all checks payable to Lakeside Consulting LLC. Overdue accounts are subject to a
service charge of 1% per month. If you have any questions about this invoice, please
contact our billing department.""",
    """Receipt
Hosting plan, monthly, 1 March to 31 March   EUR 19.00
Additional storage, 50 GB   EUR 4.00
Tax   EUR 4.37
Amount paid   EUR 27.37   Paid by card ending in 4242
This receipt was issued electronically and is valid without a signature.""",
)
CONTRACTS = (
    """SERVICES AGREEMENT
This Agreement is made on 1 March 2024 between the Client and the Contractor named below.
1. Services. The Contractor shall perform the services described in Schedule A with reasonable
care and skill, and shall report on its progress each month.
2. Fees. The Client shall pay the fees set out in Schedule B within thirty days of receiving an
invoice. Expenses must be approved in advance.
3. Confidentiality. Each party shall keep the other's confidential information secret, and shall
use it only for the purposes of this Agreement.
4. Intellectual property. All rights in the deliverables pass to the Client upon payment in full.
5. Liability. Neither party is liable for indirect or consequential loss. The total liability of
the Contractor is limited to the fees paid in the preceding twelve months.
6. Termination. Either party may terminate this Agreement by giving sixty days' written notice.
7. Governing law. This Agreement is governed by the laws of England and Wales.
Signed for the Client        Signed for the Contractor""",
    """RESIDENTIAL LEASE
The Landlord agrees to rent the premises at 18 Birch Road to the Tenant for a term of one year.
Rent is $1,450 per month, payable in advance on the first day of each month. The Tenant shall pay
a security deposit of $1,450, which will be returned within thirty days after the end of the
lease, less any amounts for damage beyond normal wear and tear. The Tenant is responsible for
electricity and gas, and shall not sublet the premises without the Landlord's written consent.
The Landlord may enter for repairs after giving notice of twenty-four hours. This lease is the
entire agreement between the parties, and may be changed only in writing.""",
)
INVITATIONS = (
    """Weekly planning meeting
Room 2.14, second floor
Agenda: review of last week's actions, the release schedule, and any other business.
Please add your notes to the shared document beforehand.""",
    """Quarterly review
You have been invited to an online meeting.
Join on your computer, mobile app or room device. Click here to join the meeting:
https://meet.example.com/l/meetup-join/19-3fa2
Meeting ID: 284 119 003 417   Passcode: kT7pQw
Or call in (audio only): +1 555 0100, conference ID 118 204 551
Find a local number. Reset PIN. Learn more. Meeting options.""",
    """Summer party
Please join us in the garden on Friday from six. There will be food and drinks, and partners
and children are welcome. Let Maria know by Wednesday if you can come.""",
)
