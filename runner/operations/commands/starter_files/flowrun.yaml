# yaml-language-server: $schema=./.settings.schema.json
# Settings for every workflow in this folder.
timezone: UTC   # or a name such as Europe/Berlin, or `local`
