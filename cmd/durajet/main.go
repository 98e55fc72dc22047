// Command durajet starts and inspects instances, and runs Durajet on one machine.
package main

import "github.com/durajet/durajet/internal/cli"

func main() {
	cli.Main()
}
