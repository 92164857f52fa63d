.PHONY: test-restore bench-backup

test-restore: build ## Back clusters up to a real S3 server, and restore, clone and move them. Needs root.
	SKERRY_NO_BUILD=1 go test -vet=off -tags restore -ldflags '-s -w' -count 1 -timeout 40m -v -run '$(RUN)' ./internal/host/volumes ./test/restore

bench-backup:
	$(BENCH) -bench . -benchtime 1x ./test/bench/backup
