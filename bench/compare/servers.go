package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/durajet/durajet/bench/internal/rig"
)

func serveNATS(ctx context.Context, site *rig.Site) string {
	url, _ := site.NATS(ctx, *replicas)
	return url
}

func sqliteFile(_ context.Context, site *rig.Site) string {
	return filepath.Join(site.Dir, "sqlite.db")
}

func serveRedis(ctx context.Context, site *rig.Site) string {
	port := rig.FreePorts(1)[0]
	// Redis notices that a blocking read has timed out only hz times a second, and timers wait for that.
	site.Start(rig.Command(ctx, "redis-server", "--bind", "127.0.0.1", "--port", port, "--dir", site.Dir, "--save", "", "--hz", "100",
		"--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-min-size", "2gb",
	)).Until(ctx, func() error { return rig.Command(ctx, "redis-cli", "-h", "127.0.0.1", "-p", port, "-e", "ping").Run() })
	return "127.0.0.1:" + port
}

func servePostgres(ctx context.Context, site *rig.Site) string {
	installed := rig.Must(filepath.Glob("/usr/lib/postgresql/*/bin/initdb"))
	if len(installed) == 0 {
		rig.Check(errors.New("DBOS needs PostgreSQL: apt-get install postgresql"))
	}
	bin, owner := filepath.Dir(installed[len(installed)-1]), postgresOwner(site)
	command := func(program string, args ...string) *exec.Cmd {
		cmd := rig.Command(ctx, filepath.Join(bin, program), args...)
		cmd.Dir, cmd.SysProcAttr.Credential = site.Dir, owner
		return cmd
	}
	data, port := filepath.Join(site.Dir, "postgres"), rig.FreePorts(1)[0]
	rig.Output(command("initdb", "--auth", "trust", "--username", "postgres", "--no-sync", "--pgdata", data))
	rig.Output(rig.Command(ctx, "sync", "--file-system", site.Dir))
	server := command("postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", "",
		"-c", "max_connections=200", "-c", "shared_buffers=512MB", "-c", "max_wal_size=4GB", "-c", "synchronous_commit=on")
	// Its backends leave the process group, so it has to end them itself.
	server.Cancel = func() error { return server.Process.Signal(syscall.SIGQUIT) }
	site.Start(server).Until(ctx, func() error { return command("pg_isready", "-h", "127.0.0.1", "-p", port).Run() })
	return "127.0.0.1:" + port
}

// postgresOwner gives the site to the user postgres if this is root, as whom PostgreSQL refuses to run.
func postgresOwner(site *rig.Site) *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	account := rig.Must(user.Lookup("postgres"))
	uid, gid := rig.Must(strconv.Atoi(account.Uid)), rig.Must(strconv.Atoi(account.Gid))
	rig.Check(os.Chown(site.Dir, uid, gid))
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}
