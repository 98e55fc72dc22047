package spawn

// GrowStack makes room for a JSON codec's frames. Moving a stack costs by its frames, so it is cheaper once,
// at the bottom, than twice or three times at the depths where the room would run out.
//
//go:noinline
func GrowStack() {
	var room [12 << 10]byte
	keep(room[:])
}

//go:noinline
func keep([]byte) {}
