package rig

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The modules that programs are built from.
const (
	Bench   = "github.com/durajet/durajet/bench"
	Durajet = "github.com/durajet/durajet"
)

// Build compiles a package of a module, or of its dependencies, and returns the program. Programs are kept
// in .bin, so that one that has not changed is not linked again.
func Build(ctx context.Context, module, pkg, name string) string {
	program := filepath.Join(moduleDir(ctx, Bench), ".bin", name)
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", program, pkg)
	build.Dir, build.Stderr = moduleDir(ctx, module), os.Stderr
	Check(build.Run())
	return program
}

func moduleDir(ctx context.Context, module string) string {
	return strings.TrimSpace(string(Output(Command(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module))))
}
