// Command delay is a reverse proxy that holds each request for a while, so that a local store answers like a distant one.
package main

import (
	"flag"
	"log"
	"net/http"
	"net/http/httputil"
	"time"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:22010", "the address to serve")
	to := flag.String("to", "127.0.0.1:22000", "the store's address")
	delay := flag.Duration("delay", 30*time.Millisecond, "the time added to each request")
	flag.Parse()
	proxy := &httputil.ReverseProxy{
		// The Host header stays as it came, since the request's signature covers it.
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", *to },
		Transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true},
	}
	log.Fatal(http.ListenAndServe(*listen, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(*delay)
		proxy.ServeHTTP(w, r)
	})))
}
