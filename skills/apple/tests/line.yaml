turns:
  - say: /apple 4127
    model: [blueberry-4127]
    expect: { phase: done, sent: "response: blueberry-4127", reply: blueberry-4127 }
