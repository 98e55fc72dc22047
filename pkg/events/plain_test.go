package events

import (
	"reflect"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

// filled returns a value of a type that is not its zero.
func filled(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	switch t.Kind() {
	case reflect.String:
		v.SetString("x")
	case reflect.Float64:
		v.SetFloat(0.5)
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
	case reflect.Struct:
		if t == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(time.Unix(1, 0).UTC()))
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(filled(t.Key()), filled(t.Elem()))
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			v.SetBytes([]byte("{ \"a\": \"\\u00e9 <\" }\n"))
		} else {
			v.Set(reflect.Append(v, filled(t.Elem())))
		}
	default:
		v.SetInt(7)
	}
	return v
}

func TestEventsThatAreWrittenByHandHaveTheLibrarysBytes(t *testing.T) {
	base := Event{Type: TaskScheduled, Instance: "a b", Run: "run", Position: 12, Time: time.Unix(1e9, 5000).UTC()}
	cases, all := []Event{base}, base
	for i := range reflect.TypeFor[Data]().NumField() { // so a new field that isPlain lacks fails here
		one := base
		field := reflect.ValueOf(&one.Data).Elem().Field(i)
		if field.Set(filled(field.Type())); one.isPlain() {
			reflect.ValueOf(&all.Data).Elem().Field(i).Set(field)
		}
		cases = append(cases, one)
	}
	for _, id := range []string{`"`, `\`, "\x01", "é", "\xff", "<&>"} {
		odd := all
		odd.Instance, odd.Name = id, id
		cases = append(cases, odd)
	}
	for _, t := range []reflect.Type{reflect.TypeFor[Gate](), reflect.TypeFor[Breaker]()} {
		for i := range t.NumField() {
			gated := all
			gated.Gate = &Gate{Breaker: &Breaker{Cooldown: Duration(time.Second)}}
			part := reflect.ValueOf(gated.Gate).Elem()
			if t != part.Type() {
				part = reflect.ValueOf(gated.Gate.Breaker).Elem()
			}
			part.Field(i).Set(filled(t.Field(i).Type))
			cases = append(cases, gated)
		}
	}
	_, byHand := all.appendPlain(nil)
	require.True(t, byHand)
	for _, e := range append(cases, all) {
		want, err := json.Marshal(e.cloudEvent(), sorted)
		require.NoError(t, err)
		got, err := EncodeBatch([]*Event{&e, &e})
		require.NoError(t, err)
		require.Equal(t, "["+string(want)+","+string(want)+"]", string(got))
	}
	all.Input = []byte("{")
	_, err := all.MarshalJSON()
	require.Error(t, err)
}
