//go:build !linux

package main

func releaseStartUpPages() {}

func neverPreempt() {}
