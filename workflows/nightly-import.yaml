description: Imports a dozen sources, three at a time; if one fails, the others continue
schedule: daily at 01:30
params:
  broken: {type: string, default: "", description: A source that is to fail}
tasks:
  sources:
    run: printf '%s\n' crm billing web ads mail erp hr shop support stock bank partners
    output: lines
  fetch:
    needs: sources
    foreach: ${{ outputs.sources }}
    max_parallel: 3
    retry: {times: 1, delay: 1s}
    allow_failure: true
    run: |
      test "$FLOWRUN_ITEM" != "$broken" || { echo "$FLOWRUN_ITEM is down" >&2; exit 1; }
      echo "$FLOWRUN_DATE" > "$FLOWRUN_RUN_DIR/$FLOWRUN_ITEM.csv"
  merge:
    needs: fetch
    run: echo "merged $(ls "$FLOWRUN_RUN_DIR" | wc -l) of 12 sources"
