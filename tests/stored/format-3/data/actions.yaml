
actions:
  split:
    choose: {parts: [2, 3]}
    when: amount / parts >= 200
    price: parts - 1
    set: {amount: amount / parts, tries: tries + parts - 1}
  move:
    price: 2
    set: {city: "'Paris'"}
