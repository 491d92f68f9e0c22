version: 1
rules:
  - name: commands-answered
    why: The application gives up on a command after a second.
    after: {endpoint: 0x07, status: ok}
    expect: {endpoint: 0x87, status: ok}
    within: 1s
