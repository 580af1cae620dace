.PHONY: soak

# make soak SOAKFLAGS='-seed 7 -turns 500 -faults 20'
soak:
	@CGO_ENABLED=0 go run ./testdata/rig/soak $(SOAKFLAGS)
