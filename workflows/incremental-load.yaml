description: Loads what is new since the last success, so the next run covers an hour that failed
schedule: hourly
tasks:
  extract:
    call: _scripts.warehouse:rows_between
    args:
      start: ${{ run.last_success or run.slot - duration('1d') }}
      end: ${{ run.slot }}
  announce:
    needs: extract
    if: outputs.extract.rows > 0
    run: [echo, "loaded ${{ outputs.extract.rows }} rows"]
