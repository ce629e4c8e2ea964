description: Fires every five seconds, so that you can watch the scheduler work
schedule: "*/5 * * * * *"   # with six fields, the first is seconds
catchup: none
tasks:
  beat: echo "alive at $FLOWRUN_SLOT"
