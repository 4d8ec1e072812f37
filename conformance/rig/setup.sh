# Sourced by the commands in conformance/: installs the tools that they need.
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")

has() { command -v "$1" >/dev/null; }

# Installs conda-forge packages into a folder of their own, once.
conda_folder() {
  local folder=$target/rig/$1
  shift
  if [ ! -e "$folder/.complete" ]; then
    has micromamba || { echo "Install micromamba, which fetches: $*" >&2; return 1; }
    rm -rf "$folder"
    micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@" >&2 || return 1
    touch "$folder/.complete"
  fi
  echo "$folder"
}

if ! { has chromium && has rg && has ip && has git && has strace; }; then
  has apt-get || { echo "Install chromium, ripgrep, iproute2, git and strace, then run this again." >&2; exit 1; }
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update -qq
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium ripgrep iproute2 git strace >/dev/null
fi

# DeepSeek Harness needs Node 22.19, and the speed baseline is defined on Node 22.
if ! node --version 2>/dev/null | grep -qE '^v22\.(19|[2-9][0-9])\.'; then
  node_folder=$(conda_folder node 'nodejs>=22.19,<23')
  PATH=$node_folder/bin:$PATH
fi
PATH=$PWD/conformance/node_modules/.bin:$PATH

installed_lock=conformance/node_modules/.installed-lock.json
if ! cmp --quiet conformance/package-lock.json "$installed_lock"; then
  npm ci --prefix conformance --ignore-scripts --no-audit --no-fund --loglevel=error
  cp conformance/package-lock.json "$installed_lock"
fi
