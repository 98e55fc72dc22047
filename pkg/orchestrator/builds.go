package orchestrator

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// During a rolling deploy, a replica can meet an instance that only the new code can run: one of a new
// version, or with a new patch marker. It then gives the whole partition to the build that joined last.
// That one may be the old code, in a rollback or after a restart, so it gives a partition to the build before
// it, unless it was given the partition itself. A partition so moves at most twice for as long as the builds stay.

var executableSum = sync.OnceValues(func() (uint32, error) {
	path, err := os.Executable()
	if err != nil {
		return 0, err
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, err = io.Copy(sum, file)
	return sum.Sum32(), err
})

// buildID names the program and what it has bound.
func buildID(registry *durable.Registry) (string, error) {
	sum, err := executableSum()
	if err != nil {
		return "", fmt.Errorf("read the program to tell it from other builds; or set Config.Build: %w", err)
	}
	parts := []string{fmt.Sprint(sum)}
	for _, name := range registry.Orchestrations() {
		parts = append(parts, fmt.Sprint(name, registry.Versions(name)))
	}
	return events.DeriveID(parts...), nil
}

// HandOver implements instance.Host.
func (p *partition) HandOver(ctx context.Context) error {
	table, err := p.hub.ReadTable(ctx)
	if table == nil || len(table.Builds) == 0 {
		return err
	}
	lease, last := &table.Leases[p.number], len(table.Builds)-1
	next := table.Builds[last].ID
	if next == p.Build {
		if last == 0 || lease.Build == p.Build {
			return nil
		}
		next = table.Builds[last-1].ID
	}
	if lease.Build != next {
		lease.Build = next
		if err := p.hub.WriteTable(ctx, table); err != nil {
			return err
		}
	}
	_ = p.hub.Conn.Publish(p.hub.Of(hub.Replica, changedToken), nil) // the replicas also look by themselves
	return instance.ErrHandedOver
}

// groupByBuild brings the table's builds in line with its members, and frees the leases of builds that are gone or alone.
func (c *coordinator) groupByBuild(table *hub.Table) {
	if !slices.ContainsFunc(table.Builds, func(b hub.Build) bool { return b.ID == c.Build }) {
		table.Builds = append(table.Builds, hub.Build{ID: c.Build})
	}
	for i := range table.Builds {
		b := &table.Builds[i]
		b.Members = slices.DeleteFunc(slices.Clone(table.Members), func(id string) bool {
			return !slices.Contains(b.Members, id) && (id != c.id || b.ID != c.Build)
		})
	}
	table.Builds = slices.DeleteFunc(table.Builds, func(b hub.Build) bool { return len(b.Members) == 0 })
	for i := range table.Leases {
		if lease := &table.Leases[i]; len(table.Builds) == 1 || membersOf(table, lease.Build) == nil {
			lease.Build = ""
		}
	}
}

func membersOf(table *hub.Table, build string) []string {
	if at := slices.IndexFunc(table.Builds, func(b hub.Build) bool { return b.ID == build }); at >= 0 {
		return table.Builds[at].Members
	}
	return nil
}

// shares says which member each lease belongs to.
func shares(table *hub.Table) []string {
	share := assign(table.Members, len(table.Leases))
	for i, lease := range table.Leases {
		if able := membersOf(table, lease.Build); able != nil && !slices.Contains(able, share[i]) {
			share[i] = able[i%len(able)]
		}
	}
	return share
}
