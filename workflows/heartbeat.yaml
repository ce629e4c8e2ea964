description: Fires every ten seconds, so that you can watch the scheduler work
schedule: {every: 10s, immediately: true}
catchup: none
tasks:
  beat: echo "alive at $FLOWRUN_SLOT"
