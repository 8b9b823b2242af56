# shellcheck shell=bash
# Gets packages of any Debian release and architecture without installing them, so that the system stays as it is.

# Prints the address of the Debian archive that this machine's apt uses.
debian_mirror() {
    # shellcheck disable=SC2016 # apt expands it
    apt-get indextargets --no-release-info --format '$(REPO_URI)' | sed -n '\|/debian/$|{p;q}'
}

# unpack_debian FOLDER ARCHITECTURE "SUITE..." PACKAGE...
# Unpacks the packages, and all that they depend on, into FOLDER. Of several suites, the last is preferred.
# It does nothing if the same request has already filled FOLDER.
unpack_debian() (
    set -e
    local folder architecture=$2 suites=$3 request="${*:2}" suite archive
    folder=$(realpath -m "$1")
    shift 3
    if grep -qsxF "$request" "$folder/.unpacked"; then
        return
    fi
    echo "twinq: unpacking $* into $folder" >&2

    # An apt of its own, which believes that nothing is installed.
    state=$(mktemp -d)
    trap 'rm -rf "$state"' EXIT
    mkdir -p "$folder" "$state"/{lists,archives}/partial "$state/sources"
    touch "$state/status"
    for suite in $suites; do
        echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(debian_mirror) $suite main"
    done >"$state/sources/debian.list"
    local apt=(apt-get -qq -o "APT::Sandbox::User=$(id -un)"
        -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
        -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
        -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$state/sources")
    "${apt[@]}" update --error-on=any >&2
    "${apt[@]}" install --download-only --no-install-recommends --target-release "${suites##* }" "$@" >&2
    for archive in "$state"/archives/*.deb; do
        dpkg-deb --extract "$archive" "$folder"
    done
    echo "$request" >>"$folder/.unpacked"
)
