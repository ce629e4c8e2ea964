- id: flowrun-validate
  name: flowrun validate
  description: Check a flowrun project for mistakes, without running anything.
  entry: flowrun validate
  language: python
  # An edit or a deletion can break another file's needs, so the whole project is checked each time.
  pass_filenames: false
  always_run: true
