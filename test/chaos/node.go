package main

import (
	"cmp"
	"flag"
	"log"
	"os"
	"strconv"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/durajet/durajet/pkg/embedded"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

const (
	hubName = "chaos"

	roleVariable   = "CHAOS_ROLE"
	nameVariable   = "CHAOS_NAME"
	ledgerVariable = "CHAOS_LEDGER"

	embeddedArgument = "embedded"
	serverReady      = "Server is ready"
)

type role string

const (
	serverRole       role = "nats"
	orchestratorRole role = "orchestrator"
	workerRole       role = "worker"
)

// node is a process of the deployment, through all its restarts.
type node struct {
	role  role
	index int
}

func (n node) String() string { return string(n.role) + "-" + strconv.Itoa(n.index+1) }

func (s settings) nodes(roles ...role) (nodes []node) {
	for _, r := range roles {
		for i := range map[role]int{serverRole: s.servers, orchestratorRole: 2, workerRole: 3}[r] {
			nodes = append(nodes, node{r, i})
		}
	}
	return nodes
}

func (s settings) allNodes() []node { return s.nodes(serverRole, orchestratorRole, workerRole) }

// becomeNode turns this process into a node, if it was started as one. It then never returns.
func becomeNode() {
	r := role(os.Getenv(roleVariable))
	if r == "" {
		return
	}
	if r == serverRole && os.Args[1] == embeddedArgument {
		serveEmbedded(os.Args[2], os.Args[3])
	} else if r == serverRole {
		serveNATS()
	}
	// A container's host name is the start of its id.
	book, err := openLedger(os.Getenv(ledgerVariable), cmp.Or(os.Getenv(nameVariable), os.Getenv("HOSTNAME")))
	if err != nil {
		log.Fatal(err)
	}
	if r == workerRole {
		worker.Main(hubName, bindings(book)...)
	}
	orchestrator.Main(hubName, bindings(book)...)
}

func serveEmbedded(dir, port string) {
	number, err := strconv.Atoi(port)
	if err == nil {
		_, err = embedded.Start(embedded.Config{Dir: dir, Port: number})
	}
	if err != nil {
		log.Fatal(err)
	}
	log.Print(serverReady)
	select {}
}

func serveNATS() {
	options, err := server.ConfigureOptions(flag.NewFlagSet("nats", flag.ExitOnError), os.Args[1:], nil, nil, nil)
	if err != nil {
		log.Fatal(err)
	}
	s, err := server.NewServer(options)
	if err != nil {
		log.Fatal(err)
	}
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
	os.Exit(0)
}
