// Package index is the read model behind lists and overviews.
package index
