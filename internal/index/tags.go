package index

import (
	"hash/maphash"
	"strings"
)

// tagList is tags in one string: each name=value, between bytes that UTF-8 never has. It takes a fraction of a map's memory.
type tagList string

const tagMark = "\xff"

var tagSeed = maphash.MakeSeed()

// tagEntry returns the text that a list with this tag contains, and the bits that its Bloom filter has.
func tagEntry(name, value string) (entry string, bits uint64) {
	entry = tagMark + name + "=" + value + tagMark
	hash := maphash.String(tagSeed, entry)
	return entry, 1<<(hash&63) | 1<<(hash>>6&63)
}

func listTags(tags map[string]string) (list tagList, allBits uint64) {
	for name, value := range tags {
		entry, bits := tagEntry(name, value)
		list, allBits = list+tagList(entry), allBits|bits
	}
	return list, allBits
}

func (l tagList) decode() map[string]string {
	if l == "" {
		return nil
	}
	tags := map[string]string{}
	for entry := range strings.SplitSeq(string(l), tagMark) {
		if name, value, ok := strings.Cut(entry, "="); ok {
			tags[name] = value
		}
	}
	return tags
}
