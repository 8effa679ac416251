// Package api describes the resources that skiffgen writes clients for. Every
// input is read into this form, and every writer starts from it.
package api
