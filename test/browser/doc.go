// Package browser drives the web page in Chromium. It is a module of its own, which go.work joins to
// Durajet, so that users do not depend on the driver. Run it here with: go test -tags ci
package browser
