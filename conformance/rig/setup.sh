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

cross_targets=(aarch64-apple-darwin x86_64-pc-windows-msvc)
cross_rust() { conda_folder cross rust=1.96.0 "${cross_targets[@]/#/rust-std-}"; }

debian_packages=(chromium firefox-esr xvfb xdotool ripgrep iproute2 git strace openssl)
wine_packages=(wine wine64 gcc-mingw-w64-x86-64-win32 mingw-w64-x86-64-dev)
if ! hash chromium firefox-esr Xvfb xdotool rg ip git strace openssl wine x86_64-w64-mingw32-gcc 2>/dev/null; then
  has apt-get || { echo "Install ${debian_packages[*]} ${wine_packages[*]}, then run this again." >&2; exit 1; }
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update -qq
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${debian_packages[@]}" >/dev/null
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${wine_packages[@]}" >/dev/null
fi

# DeepSeek Harness needs Node 22.19, and the speed baseline is defined on Node 22.
if ! node --version 2>/dev/null | grep -qE '^v22\.(19|[2-9][0-9])\.'; then
  node_folder=$(conda_folder node 'nodejs>=22.19,<23')
  PATH=$node_folder/bin:$PATH
fi
PATH=$PWD/conformance/node_modules/.bin:$PATH

for package in conformance release/extension; do
  installed_lock=$package/node_modules/.installed-lock.json
  if ! cmp --quiet "$package/package-lock.json" "$installed_lock"; then
    npm ci --prefix "$package" --ignore-scripts --no-audit --no-fund --loglevel=error
    cp "$package/package-lock.json" "$installed_lock"
  fi
done
# Before any `cargo build`, which embeds it.
node release/extension/build.mjs
