.PHONY: lint-js
lint: lint-js

lint-js:
	web=$(call npm,web) && cd host/internal/console && \
	"$$web/node_modules/.bin/tsc" --project jsconfig.json && \
	node --import="$$web/resolve.mjs" "$$web/node_modules/eslint/bin/eslint.js" --max-warnings=0 web
