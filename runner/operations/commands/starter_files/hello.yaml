# yaml-language-server: $schema=./.workflow.schema.json
description: Says hello every ten seconds
schedule: "*/10 * * * * *"   # cron; with six fields, the first is seconds
tasks:
  greet: echo "Hello from the $FLOWRUN_SLOT slot"
  count:
    run: ls | wc -l > "$FLOWRUN_RUN_DIR/files"
    retry: 2
    timeout: 30s
  report:
    needs: [greet, count]
    run: echo "This folder holds $(cat "$FLOWRUN_RUN_DIR/files") files"
