// The lab's vCenter: VMware's simulator, whose power state boots and kills the lab's hosts.
//
//	lab-vsphere serve MACHINES.json CERT KEY HYPERVISOR
//	lab-vsphere on|off|shutdown|status VM...
//	lab-vsphere set VM memoryMB|EXTRA-CONFIG-KEY VALUE
//
// The address and the login come from GOVC_URL, GOVC_USERNAME and GOVC_PASSWORD.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/url"
	"os"
	"strconv"

	"github.com/vmware/govmomi"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"
)

const datacenter = "dc1"

var ctx = context.Background()

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func endpoint() *url.URL {
	u := must(url.Parse(os.Getenv("GOVC_URL")))
	u.User = url.UserPassword(os.Getenv("GOVC_USERNAME"), os.Getenv("GOVC_PASSWORD"))
	return u
}

func findVM(client *govmomi.Client, name string) *object.VirtualMachine {
	found := must(object.NewSearchIndex(client.Client).FindByInventoryPath(ctx, "/"+datacenter+"/vm/"+name))
	vm, ok := found.(*object.VirtualMachine)
	if !ok {
		check(errors.New("no VM named " + name))
	}
	return vm
}

func power(vm *object.VirtualMachine, verb string) {
	state := "off"
	if must(vm.PowerState(ctx)) == types.VirtualMachinePowerStatePoweredOn {
		state = "on"
	}
	switch verb {
	case state:
	case "on":
		check(must(vm.PowerOn(ctx)).Wait(ctx))
	case "off":
		check(must(vm.PowerOff(ctx)).Wait(ctx))
	case "shutdown":
		check(vm.ShutdownGuest(ctx))
	default:
		fmt.Println(state)
	}
}

func set(vm *object.VirtualMachine, key, value string) {
	var spec types.VirtualMachineConfigSpec
	if key == "memoryMB" {
		spec.MemoryMB = must(strconv.ParseInt(value, 10, 64))
	} else {
		spec.ExtraConfig = []types.BaseOptionValue{&types.OptionValue{Key: key, Value: value}}
	}
	check(must(vm.Reconfigure(ctx, spec)).Wait(ctx))
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("lab-vsphere: ")
	if len(os.Args) < 3 {
		log.Fatal("usage: lab-vsphere serve|on|off|shutdown|status|set ARGUMENT...")
	}
	verb, args := os.Args[1], os.Args[2:]
	if verb == "serve" {
		serve(args[0], args[1], args[2], args[3])
	}

	client := must(govmomi.NewClient(ctx, endpoint(), true))
	defer client.Logout(ctx)
	if verb == "set" {
		set(findVM(client, args[0]), args[1], args[2])
		return
	}
	for _, name := range args {
		power(findVM(client, name), verb)
	}
}
