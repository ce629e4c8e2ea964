description: "Takes each CSV file that is put in ~/flowrun-inbox"
when: file_exists('~/flowrun-inbox/*.csv', poll='2s')
tasks:
  find:
    run: shopt -s nullglob; for file in ~/flowrun-inbox/*.csv; do echo "$file"; done
    output: lines
  take:
    needs: find
    foreach: ${{ outputs.find }}
    run: wc -l "$FLOWRUN_ITEM"; mv "$FLOWRUN_ITEM" "$FLOWRUN_ITEM.done"
