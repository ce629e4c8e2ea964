#!/bin/sh
# Install the runners that flowrun is timed beside. Needs python3, npm and GNU make.
set -eu
PEERS=${PEERS:-$(dirname "$0")/.peers}
mkdir -p "$PEERS"
cd "$PEERS"

[ -x py/bin/python ] || python3 -m venv py
py/bin/python -m pip install --quiet --disable-pip-version-check doit==0.37.0 luigi==3.8.1 APScheduler==3.11.4

# Dagu's makers publish its binary as an npm package for each platform.
if [ ! -x dagu/package/bin/dagu ] && [ "$(uname -sm)" = "Linux x86_64" ]; then
    mkdir -p dagu
    cd dagu
    tar -xzf "$(npm pack --silent @dagu-org/dagu-linux-x64@1.30.2)" package/bin/dagu
    rm ./*.tgz
fi
