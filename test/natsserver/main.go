// Command natsserver is NATS in a process of its own, for the tests to kill.
package main

import (
	"flag"
	"log"

	"github.com/durajet/durajet/pkg/embedded"
)

func main() {
	var config embedded.Config
	flag.StringVar(&config.Dir, "data", "", "data directory")
	flag.IntVar(&config.Port, "port", 0, "port on 127.0.0.1")
	flag.Parse()
	if _, err := embedded.Start(config); err != nil {
		log.Fatal(err)
	}
	log.Print("nats ready")
	select {}
}
