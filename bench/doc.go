// Package bench holds the commands that measure Durajet. It is a module of its own, so that users do not
// inherit the other engines. Run them from this folder, on Linux:
//
//	go run ./compare   Durajet beside other engines, against its targets
//	go run ./chart     the figures of a comparison as SVG
//	go run ./scale     a million sleepers, long histories, long runs, many workers
//	go run ./wide      ways to start, payloads, steps, children, events and lookups
//
// Each starts its own synced servers on loopback, keeps their data under TMPDIR, and removes both at the
// end. TMPDIR must be on the disk that you mean to measure.
package bench
