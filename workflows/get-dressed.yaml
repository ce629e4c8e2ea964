description: Nine things to put on, some of them in a fixed order
schedule: "30 7 * * mon-fri"
timezone: Europe/Berlin

x-put-on: &put-on
  run: echo "putting on my $FLOWRUN_TASK"; sleep 0.3

tasks:
  undershorts: *put-on
  socks: *put-on
  shirt: *put-on
  watch: *put-on
  pants: {<<: *put-on, needs: undershorts}
  tie: {<<: *put-on, needs: shirt}
  belt: {<<: *put-on, needs: [shirt, pants]}
  shoes: {<<: *put-on, needs: [pants, undershorts, socks]}
  jacket: {<<: *put-on, needs: [tie, belt]}
