// Package kit holds the acceptance tests of the conformance kit, the scaffold and the plugin guide.
package kit
