// Package credential keeps a client's token, certificate and trusted
// authorities up to date, from files and credential plugins. It is a leaf
// under package rest. It works only when asked: nothing here polls.
package credential
