"""A filter in front of real mail: verdicts in headers, and the spamd protocol."""
