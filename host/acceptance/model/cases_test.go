package model_test

import (
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
)

// Each history here breaks the promise if one rule is missing. Random ones reach some of them only rarely.
var cases = map[string]history{
	"own future row is not taken for the second writer's": {Shape: shape{Mark: utcColumn, Scope: secondWriter}, Steps: []step{
		write{Offset: 10 * minute}, collect{}, trim{Rows: 1}, collect{}, write{}, wait{20 * minute}, collect{},
	}},
	"keyless rows are known again, with and without a stamp": {Shape: shape{Mark: utcTwin}, NoTwins: true, Steps: []step{
		write{NoKey: true, Ties: 1}, write{NoKey: true, NoStamp: true, Ties: 1}, write{}, collect{}, upgrade{}, load{Rows: 9, Bare: true}, write{NoKey: true}, collect{},
	}},
	"own keyless row does not seal its ties": {Shape: shape{Mark: bareLocal, Scope: secondWriter}, Steps: []step{
		write{NoKey: true}, collect{}, write{}, collect{},
	}},
	"purge after a rewind keeps earlier purges sealed": {Shape: shape{Mark: utcTwin}, Steps: []step{
		write{}, collect{}, purge{}, write{Offset: -10 * minute, NoTwin: true}, load{Skip: 1, Rows: 1}, rewind{By: 5 * minute}, purge{}, collect{},
	}},
	"versions of an upsert are not ranked across frames": {Shape: shape{Mark: utcTwin, Upserts: true}, Zone: "Europe/Berlin", Steps: []step{
		write{NoTwin: true}, update{}, collect{Echo: true},
	}},
	"repeated hour lands under a UTC mark": {Shape: shape{Mark: twinAsKey, Scope: cacheable}, Second: true, Before: 5 * minute, Steps: []step{
		write{}, collect{}, purge{}, wait{10 * minute}, write{}, wait{70 * minute}, write{}, collect{},
	}},
	"imported twin turns the frame though a local stamp is later": {Shape: shape{Mark: utcTwin}, Second: true, Before: 5 * minute, Steps: []step{
		write{NoTwin: true}, wait{10 * minute}, write{}, load{Rows: 2}, write{AfterAWhile: true}, collect{},
	}},
	"transaction outlasts the overlap": {Shape: shape{Mark: utcColumn, Scope: cacheable}, Steps: []step{
		write{Uncommitted: true}, wait{20 * minute}, write{}, collect{}, commit{}, collect{},
	}},
	"source's clock goes back an hour": {Shape: shape{Mark: utcColumn}, Steps: []step{
		write{}, collect{}, setClock{Source: true, By: -hour}, write{}, wait{20 * minute}, collect{}, collect{},
	}},
	"mark turns to UTC just as the clock has gone back": {Shape: shape{Mark: utcTwin}, Before: 100 * hour, NoTwins: true, Steps: []step{
		write{}, collect{}, trim{Rows: 1}, upgrade{}, setClock{Source: true, By: -11 * minute}, write{}, wait{10 * minute}, write{}, collect{}, collect{},
	}},
	"answer to a commit is lost": {Shape: shape{Mark: numericTwin, Scope: cacheable}, Steps: []step{
		write{}, collect{}, write{AfterAWhile: true}, collect{Fault: fault{At: hosttest.Committed}}, collect{},
	}},
	"ids start again after a purge": {Shape: shape{Mark: idColumn, Scope: cacheable}, Steps: []step{
		write{Ties: 9}, collect{}, wait{minute}, write{}, collect{}, purge{Keep: second}, reseed{}, write{Ties: 2}, collect{}, write{Ties: 9}, collect{},
	}},
}

func TestKnownHistoriesKeepThePromise(t *testing.T) {
	for _, kind := range storeKinds {
		open := kind.open(t)
		for name, h := range cases {
			t.Run(kind.name+"/"+name, func(t *testing.T) { play(t, open, h) })
		}
	}
}
