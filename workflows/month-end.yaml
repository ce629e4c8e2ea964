description: Drafts the report on the last working day, and sends it once someone has approved
schedule: {business_days: last, calendar: DE, at: "16:00"}
timezone: Europe/Berlin
tasks:
  draft:
    env:
      MONTH: ${{ format(run.slot, '%B %Y') }}
    run: echo "Report for $MONTH"
    output: text
  send:
    needs: draft
    approval: Are the figures right?
    run: [echo, "sent: ${{ outputs.draft }}"]
