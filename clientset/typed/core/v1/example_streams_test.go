package v1_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/rest"
)

// webPods returns a client for the pods of the namespace "web".
func webPods() corev1client.PodClient {
	cfg, err := rest.LoadConfig(rest.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	client, err := rest.NewClient(cfg)
	if err != nil {
		log.Fatal(err)
	}
	return corev1client.New(client).Pods("web")
}

func ExamplePodClient_Logs() {
	ctx, pods := context.Background(), webPods()

	logs, err := pods.Logs(ctx, "web-0", rest.LogOptions{Follow: true, Resume: true, TailLines: new(int64(100))})
	if err != nil {
		log.Fatal(err)
	}
	defer logs.Close()
	if _, err := io.Copy(os.Stdout, logs); err != nil {
		log.Print(err) // otherwise, the container has finished
	}
}

func ExamplePodClient_Exec() {
	ctx, pods := context.Background(), webPods()

	err := pods.Exec(ctx, "db-0", rest.ExecOptions{
		Command: []string{"psql", "--set", "ON_ERROR_STOP=1"},
		Stdin:   strings.NewReader("select count(*) from orders;"),
		Stdout:  os.Stdout,
		Stderr:  os.Stderr,
	})
	if exit, ok := errors.AsType[*rest.ExitError](err); ok {
		os.Exit(exit.Code)
	} else if err != nil {
		log.Fatal(err)
	}
}

func ExamplePodClient_Dial() {
	ctx, pods := context.Background(), webPods()

	conn, err := pods.Dial(ctx, "cache-0", 6379)
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, "PING\r\n")
}

func ExamplePodClient_PortForward() {
	ctx, pods := context.Background(), webPods()

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("the database is at", listener.Addr())
	log.Print(pods.PortForward(ctx, "db-0", 5432, listener)) // until ctx ends
}

func ExamplePodClient_CopyFrom() {
	ctx, pods := context.Background(), webPods()

	if err := pods.CopyFrom(ctx, "web-0", "/var/log/nginx", "nginx-logs", rest.CopyOptions{}); err != nil {
		log.Fatal(err)
	}
}

func ExamplePodClient_Proxy() {
	pods := webPods()

	web := http.Client{Transport: pods.Proxy("web-0:8080")}
	resp, err := web.Get("http://web-0/healthz?verbose=1")
	if err != nil {
		log.Fatal(err)
	}
	defer resp.Body.Close()
	fmt.Println(resp.Status)
}
