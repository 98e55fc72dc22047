package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// mountDisks makes each server's data directory, on a tmpfs of its own if the disks are to be filled.
func (s settings) mountDisks() (unmount func() error, err error) {
	var mounted []string
	unmount = func() (err error) {
		for _, dir := range mounted {
			err = errors.Join(err, runCommand("umount", dir))
		}
		return err
	}
	for _, n := range s.nodes(serverRole) {
		if err := os.Mkdir(s.dataDir(n), 0o700); err != nil {
			return unmount, err
		}
		if s.diskMB == 0 {
			continue
		}
		if err := runCommand("mount", "-t", "tmpfs", "-o", fmt.Sprintf("size=%dm", s.diskMB), "tmpfs", s.dataDir(n)); err != nil {
			return unmount, err
		}
		mounted = append(mounted, s.dataDir(n))
	}
	return unmount, nil
}

func (s settings) ballastPath(n node) string { return filepath.Join(s.dataDir(n), "ballast") }

// fillDisk takes all the room that a server has left, as another program's files would.
func (s settings) fillDisk(n node) error {
	ballast, err := os.OpenFile(s.ballastPath(n), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer ballast.Close()
	megabyte := make([]byte, 1<<20)
	for range s.diskMB + 1 {
		if _, err := ballast.Write(megabyte); errors.Is(err, syscall.ENOSPC) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return fmt.Errorf("the disk of %s took more than its %d MiB", n, s.diskMB)
}

func (s settings) freeDisk(n node) error { return os.Remove(s.ballastPath(n)) }
