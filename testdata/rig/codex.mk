.PHONY: codex-check codex-outline codex-upstream-check codex-update

# Not go run, which turns every exit code into 1.
upstream = go build -o bin/upstream ./testdata/rig/upstream || exit 2; bin/upstream

codex-check:
	go test -count=1 -run '^(TestProtocol|TestAStrangeCodex)$$' ./plugins/codex

codex-outline:
	@$(upstream) outline

# make exits with 2 whatever a recipe fails with. Only when asked a question does it pass on a 1,
# and it still runs the lines that begin with +.
ifeq ($(MAKECMDGOALS),codex-upstream-check)
MAKEFLAGS += --question
endif

# make codex-upstream-check VERSION=0.170.0 UPSTREAMFLAGS='-deadline 20m'
codex-upstream-check:
	+@unset MAKEFLAGS; $(upstream) check -version '$(VERSION)' $(UPSTREAMFLAGS)

codex-update:
	@$(upstream) update -version '$(VERSION)' $(UPSTREAMFLAGS)
