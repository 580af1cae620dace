# Comes before each shell snippet of the manual. A command runs as it is written, unless it would
# take minutes, wait for a person or leave this machine: then what it names must exist.
set -aeu -o pipefail

# A job in the background loses its exit code, so the test looks for these words.
fail() {
	echo "SNIPPET FAILED: $*" >&2
	exit 1
}

pillion() {
	case "$*" in
	login* | 'plugin check ./deploy '*) command pillion "$@" --help | grep "^  pillion $1 " ;;
	serve*) PILLION_LISTEN=127.0.0.1:0 PILLION_STATE_DIR=~/state command pillion "$@" --exit-with-stdin </dev/null | grep '"url"' ;;
	*) command pillion "$@" ;;
	esac || fail pillion "$@"
}

curl() { command curl --silent --show-error --fail-with-body "$@" || fail curl "$@"; }

make() {
	local word flag makefiles=("$CLONE/Makefile" "$CLONE"/testdata/rig/*.mk)
	for word; do
		case $word in
		*=*) grep -qF "\$(${word%%=*})" "${makefiles[@]}" ;;
		*) grep -q "^$word:" "${makefiles[@]}" ;;
		esac || fail make "$word"
		for flag in $(grep -oP "FLAGS=\K-[a-z-]+| \K-[a-z-]+" <<<"$word"); do
			grep -rqP "[fF]lags?\.\w+\(.*\"${flag#-}\"" "$CLONE/testdata/rig" || fail make "$flag"
		done
	done
}

# The test has built these already.
go() {
	case "$*" in
	'install ./cmd/pillion') type -P pillion ;;
	'build -o echo ./examples/echo') cp "$ECHO" echo ;;
	*) false ;;
	esac || fail go "$@"
}

npm() {
	[ "$*" = 'install --prefix examples/echo-js' ] || fail npm "$@"
	ln -s "$GRPC/node_modules" "$3/node_modules"
}
