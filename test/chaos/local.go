package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/durajet/durajet/internal/testport"
	"github.com/durajet/durajet/internal/testproc"
)

// clusterConfig is that of configs/nats-cluster.conf, with other addresses.
const clusterConfig = `cluster {
  name: chaos, listen: %q, advertise: %q, routes: ["nats://%s", "nats://%s"]
  no_advertise: true, ping_interval: 2s, ping_max: 2
}
`

// local runs each node as a process on loopback: this program again, in the node's role.
type local struct {
	settings
	network *network
	// By server: where it listens for clients and for peers, and the link through which the peers come.
	addresses, routes, routeLinks []string
	processes                     map[node]*localProcess
}

type localProcess struct {
	args  []string
	cmd   *exec.Cmd
	alive atomic.Bool
	ended chan struct{}
}

func newLocal(s settings) *local {
	return &local{settings: s, network: newNetwork(), processes: map[node]*localProcess{}}
}

func (l *local) up() error {
	for _, n := range l.nodes(serverRole) {
		address, route := testport.FreeAddress(), testport.FreeAddress()
		link, err := l.network.link(route, n)
		if err != nil {
			return err
		}
		l.addresses, l.routes, l.routeLinks = append(l.addresses, address), append(l.routes, route), append(l.routeLinks, link)
	}
	for _, n := range l.allNodes() {
		var args []string
		var err error
		if n.role == serverRole {
			args, err = l.serverArgs(n)
		} else {
			args, err = l.roleArgs(n)
		}
		if err != nil {
			return err
		}
		l.processes[n] = &localProcess{args: args}
		if err := l.start(n); err != nil {
			return err
		}
	}
	return nil
}

func (l *local) serverArgs(n node) ([]string, error) {
	if l.embedded {
		_, port, err := net.SplitHostPort(l.addresses[n.index])
		return []string{embeddedArgument, l.dataDir(n), port}, err
	}
	config := fmt.Sprintf("server_name: %s\nlisten: %q\njetstream { store_dir: %q, sync_interval: always }\n", n, l.addresses[n.index], l.dataDir(n))
	if l.storageMB > 0 && l.servers > 1 { // at the servers' own limit a cluster has no leaders, and cannot even delete
		config += fmt.Sprintf("accounts { chaos { jetstream { max_file: %dMB }, users: [{user: chaos}] } }\nno_auth_user: chaos\n", l.storageMB)
	} else if l.storageMB > 0 {
		config = strings.Replace(config, "always", fmt.Sprintf("always, max_file_store: %dMB", l.storageMB), 1)
	}
	if l.servers > 1 {
		peers := slices.Delete(slices.Clone(l.routeLinks), n.index, n.index+1)
		config += fmt.Sprintf(clusterConfig, l.routes[n.index], l.routeLinks[n.index], peers[0], peers[1])
	}
	path := l.dataDir(n) + ".conf"
	return []string{"--config", path}, os.WriteFile(path, []byte(config), 0o600)
}

func (l *local) roleArgs(n node) ([]string, error) {
	var links []string
	for _, address := range l.addresses {
		link, err := l.network.link(address, n)
		if err != nil {
			return nil, err
		}
		links = append(links, "nats://"+link)
	}
	return []string{"--server", strings.Join(links, ",")}, nil
}

func (l *local) down() error {
	for _, n := range l.allNodes() {
		if p := l.processes[n]; p != nil && p.cmd != nil {
			_ = p.cmd.Process.Kill() // fails only if it has ended
			<-p.ended
			if usage, ok := p.cmd.ProcessState.SysUsage().(*syscall.Rusage); ok && l.rate > 0 {
				l.log.Printf("%s peaked at %d MiB", n, usage.Maxrss>>10) // as Linux counts it
			}
		}
	}
	l.network.close()
	return nil
}

func (l *local) urls() (urls []string) {
	for _, address := range l.addresses {
		urls = append(urls, "nats://"+address)
	}
	return urls
}

func (l *local) start(n node) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(l.logPath(n), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	p := l.processes[n]
	cmd := exec.Command(self, p.args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = l.dir, log, log
	cmd.Env = append(testproc.Environment(), roleVariable+"="+string(n.role), nameVariable+"="+n.String(), ledgerVariable+"="+l.ledgerPath())
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	p.cmd, p.ended = cmd, ended
	p.alive.Store(true)
	go func() {
		_ = cmd.Wait() // most are killed
		p.alive.Store(false)
		close(ended)
	}()
	return nil
}

func (l *local) signal(n node, signal syscall.Signal) error {
	return l.processes[n].cmd.Process.Signal(signal)
}

func (l *local) running(n node) bool   { return l.processes[n].alive.Load() }
func (l *local) cut(n node) error      { l.network.isolate(n, true); return nil }
func (l *local) mend(n node) error     { l.network.isolate(n, false); return nil }
func (l *local) process(n node) string { return n.String() }

func (l *local) logOf(n node) string {
	log, _ := os.ReadFile(l.logPath(n)) // a node that has not started has said nothing
	return string(log)
}
