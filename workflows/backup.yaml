description: Archives this folder, checks the archive, and cleans up whatever happens
schedule: "0 3 * * *"
grace: 6h   # after 09:00, wait for tomorrow's instead
tasks:
  archive:
    run: tar -czf "$FLOWRUN_RUN_DIR/backup.tgz" .
    retry: {times: 3, delay: 5s, backoff: 2}
  verify:
    needs: archive
    run: echo "$(tar -tzf "$FLOWRUN_RUN_DIR/backup.tgz" | wc -l) entries for $FLOWRUN_DATE"
  complain:
    needs: verify
    upon: any_failure
    run: echo "there is no backup for $FLOWRUN_DATE" >&2
  clean up:
    needs: verify
    upon: all_done
    run: rm -f "$FLOWRUN_RUN_DIR/backup.tgz"
