# The web runtime's tests and linters. They need Chromium and Node. Paths are from the repository's root.

WEB_TOOLS := tests/web/node_modules/.package-lock.json

.PHONY: test-browser lint-web

test-browser: $(WEB_TOOLS) $(INSTALLED)
	"$(BIN)/pytest" -q -m browser tests/web

lint-web: $(WEB_TOOLS)
	cd tests/web && npm run --silent lint

$(WEB_TOOLS): tests/web/package-lock.json
	cd tests/web && npm ci --ignore-scripts --no-audit --no-fund
	touch $@
