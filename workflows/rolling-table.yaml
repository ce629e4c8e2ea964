description: Builds each day's totals from the previous day's, once that night's import is merged
schedule: daily at 04:00
catchup: all   # no day may be left out
tasks:
  roll:
    needs: nightly-import/merge
    needs_previous: true
    pool: warehouse
    run: echo "totals for $FLOWRUN_DATE, on top of ${FLOWRUN_PREVIOUS_SLOT:-nothing}"
