// Command durajet-vet checks orchestration code. Run it by itself, or with go vet -vettool.
package main

import (
	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/durajet/durajet/pkg/durable/durablevet"
)

func main() { singlechecker.Main(durablevet.Analyzer) }
