package main

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/vmware/govmomi"
	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

type machine struct {
	Name, UUID, MAC string
	CPUs            int32
	MemoryMB        int64
}

// A hypervisor watches the simulator's registry and fills the gaps between it and a real vCenter.
type hypervisor struct {
	program string
	macs    map[string]string
}

func (*hypervisor) Reference() types.ManagedObjectReference {
	return types.ManagedObjectReference{Type: "LabHypervisor", Value: "lab"}
}

func (*hypervisor) RemoveObject(types.ManagedObjectReference) {}

// A reconfiguration moves changeVersion, and a setting replaces its earlier value.
func (*hypervisor) PutObject(object mo.Reference) {
	task, ok := object.(*simulator.Task)
	if !ok || task.Info.DescriptionId != "VirtualMachine.reconfigVm" {
		return
	}
	execute := task.Execute
	task.Execute = func(task *simulator.Task) (types.AnyType, types.BaseMethodFault) {
		defer reconfigured(simulator.Map.Get(*task.Info.Entity).(*simulator.VirtualMachine))
		return execute(task)
	}
}

func reconfigured(vm *simulator.VirtualMachine) {
	last := map[string]types.BaseOptionValue{}
	for _, option := range vm.Config.ExtraConfig {
		last[option.GetOptionValue().Key] = option
	}
	var kept []types.BaseOptionValue
	for _, option := range vm.Config.ExtraConfig {
		if value := option.GetOptionValue(); last[value.Key] == option && value.Value != "" {
			kept = append(kept, option)
		}
	}
	vm.Config.ExtraConfig = kept
	vm.Config.ChangeVersion = time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")
}

// Runs with the VM locked, so a host is gone by the time its power-off can be seen.
func (h *hypervisor) UpdateObject(object mo.Reference, changes []types.PropertyChange) {
	for _, change := range changes {
		if change.Name != "runtime.powerState" {
			continue
		}
		vm := simulator.Map.Get(object.Reference()).(*simulator.VirtualMachine)
		if vm.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn {
			now := time.Now()
			vm.Runtime.BootTime = &now
			h.run("on", vm.Name)
			go h.followGuest(vm, vm.Name, &now)
		} else if isGuestShutdown(changes) && exists(machineFile(vm.Name, "faults/slow-shutdown")) {
			// The simulator has switched the VM off at once. It is still locked, so nobody has read that.
			vm.Runtime.PowerState = types.VirtualMachinePowerStatePoweredOn
			vm.Summary.Runtime.PowerState = types.VirtualMachinePowerStatePoweredOn
			// VMware Tools stop with the other programs, and so report nothing more.
			check(os.WriteFile(machineFile(vm.Name, "guest"), nil, 0o644))
			h.setGuest(vm, "", "")
			go h.finishShutdown(vm, vm.Name, vm.Runtime.BootTime)
		} else {
			vm.Runtime.BootTime, vm.Summary.Runtime.BootTime = nil, nil
			h.run("off", vm.Name)
			h.setGuest(vm, "", "")
		}
	}
}

// A power task also changes the boot time, which ShutdownGuest does not.
func isGuestShutdown(changes []types.PropertyChange) bool {
	for _, change := range changes {
		if change.Name == "summary.runtime.bootTime" {
			return false
		}
	}
	return true
}

// Switches the VM off once its guest has halted, unless its power was cut in the meantime.
func (h *hypervisor) finishShutdown(vm *simulator.VirtualMachine, name string, boot *time.Time) {
	h.run("shutdown", name)
	simulator.Map.WithLock(vm, func() {
		if vm.Runtime.BootTime == boot {
			simulator.Map.Update(vm, []types.PropertyChange{
				{Name: "runtime.powerState", Val: types.VirtualMachinePowerStatePoweredOff},
				{Name: "summary.runtime.powerState", Val: types.VirtualMachinePowerStatePoweredOff},
				{Name: "summary.runtime.bootTime"},
			})
		}
	})
}

func machineFile(name, file string) string {
	return filepath.Join(os.Getenv("LAB_DIR"), "machines", name, file)
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

func (h *hypervisor) run(verb, name string) {
	command := exec.Command(h.program, verb, name)
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		log.Printf("%s %s: %v", verb, name, err)
	}
}

// Plays VMware Tools for one boot: the host keeps its hostname and its address in a file.
func (h *hypervisor) followGuest(vm *simulator.VirtualMachine, name string, boot *time.Time) {
	file := machineFile(name, "guest")
	for running := true; running; time.Sleep(250 * time.Millisecond) {
		simulator.Map.WithLock(vm, func() {
			running = vm.Runtime.BootTime == boot
			text, _ := os.ReadFile(file)
			report := strings.Fields(string(text))
			if exists(machineFile(name, "faults/no-tools")) {
				report = []string{"", ""}
			}
			if running && exists(machineFile(name, "faults/migrated")) {
				vm.Summary.Runtime.BootTime = nil
			}
			if running && len(report) == 2 && (report[0] != vm.Guest.HostName || report[1] != vm.Guest.IpAddress) {
				h.setGuest(vm, report[0], report[1])
			}
		})
	}
}

func (h *hypervisor) setGuest(vm *simulator.VirtualMachine, hostname, ip string) {
	guest := vm.Guest
	guest.HostName, guest.IpAddress, guest.Net = hostname, ip, nil
	guest.GuestState, guest.ToolsRunningStatus, guest.ToolsStatus = "notRunning", "guestToolsNotRunning", "toolsNotRunning"
	if ip != "" {
		guest.GuestState, guest.ToolsRunningStatus, guest.ToolsStatus = "running", "guestToolsRunning", "toolsOk"
		guest.Net = []types.GuestNicInfo{{Network: "VM Network", IpAddress: []string{ip},
			MacAddress: h.macs[vm.Name], Connected: true, DeviceConfigId: 4000}}
	}
	summary := vm.Summary.Guest
	summary.HostName, summary.ToolsRunningStatus, summary.ToolsStatus = hostname, guest.ToolsRunningStatus, guest.ToolsStatus
	simulator.Map.Update(vm, []types.PropertyChange{
		{Name: "guest.ipAddress", Val: ip},
		{Name: "summary.guest.ipAddress", Val: ip},
	})
}

func create(finder *find.Finder, m machine) *simulator.VirtualMachine {
	var devices object.VirtualDeviceList
	backing := must(must(finder.Network(ctx, "VM Network")).EthernetCardBackingInfo(ctx))
	nic := must(devices.CreateEthernetCard("vmxnet3", backing))
	card := nic.(types.BaseVirtualEthernetCard).GetVirtualEthernetCard()
	card.AddressType, card.MacAddress = "manual", m.MAC

	task := must(must(finder.DefaultFolder(ctx)).CreateVM(ctx, types.VirtualMachineConfigSpec{
		Name: m.Name, Uuid: m.UUID, NumCPUs: m.CPUs, MemoryMB: m.MemoryMB, GuestId: "ubuntu64Guest",
		Files:        &types.VirtualMachineFileInfo{VmPathName: "[LocalDS_0]"},
		ExtraConfig:  []types.BaseOptionValue{&types.OptionValue{Key: "disk.EnableUUID", Value: "TRUE"}},
		DeviceChange: must(append(devices, nic).ConfigSpec(types.VirtualDeviceConfigSpecOperationAdd)),
	}, must(finder.DefaultResourcePool(ctx)), nil))
	created := must(task.WaitForResult(ctx, nil)).Result.(types.ManagedObjectReference)
	return simulator.Map.Get(created).(*simulator.VirtualMachine)
}

// Prints one line once the VMs exist, and never returns.
func serve(inventory, cert, key, program string) {
	var machines []machine
	check(json.Unmarshal(must(os.ReadFile(inventory)), &machines))

	model := simulator.VPX()
	model.Machine, model.Host, model.ClusterHost, model.Portgroup = 0, 0, 1, 0
	check(model.Create())
	simulator.Map.Any("Datacenter").Entity().Name = datacenter
	model.Service.TLS = &tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(cert, key))}}
	model.Service.Listen = endpoint()
	server := model.Service.NewServer()
	server.Config.Handler = withRefusals(server.Config.Handler)

	finder := find.NewFinder(must(govmomi.NewClient(ctx, server.URL, true)).Client)
	finder.SetDatacenter(must(finder.DefaultDatacenter(ctx)))
	h := &hypervisor{program: program, macs: map[string]string{}}
	for _, m := range machines {
		h.macs[m.Name] = m.MAC
		vm := create(finder, m)
		reconfigured(vm)
		h.setGuest(vm, "", "")
	}
	simulator.Map.AddHandler(h)
	fmt.Println("ready")
	select {}
}
