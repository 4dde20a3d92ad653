package main

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// The privileges that vSphere's API reference gives for each method.
var privileges = map[string]string{
	"PowerOnVM_Task":  "VirtualMachine.Interact.PowerOn",
	"PowerOffVM_Task": "VirtualMachine.Interact.PowerOff",
	"ShutdownGuest":   "VirtualMachine.Interact.PowerOff",
}

func hasFault(vm types.ManagedObjectReference, fault string) bool {
	entity, ok := simulator.Map.Get(vm).(*simulator.VirtualMachine)
	return ok && exists(machineFile(entity.Name, "faults/"+fault))
}

func isDenied(vm types.ManagedObjectReference, privilege string) bool {
	return privilege == privileges["ShutdownGuest"] && hasFault(vm, "no-privilege")
}

func reply(w http.ResponseWriter, status int, body string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, `%s<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/" `+
		`xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><Body>%s</Body></Envelope>`, xml.Header, body)
}

func refuse(w http.ResponseWriter, fault, message string) {
	reply(w, http.StatusInternalServerError, fmt.Sprintf(`<Fault><faultcode>ServerFaultCode</faultcode>`+
		`<faultstring>%s</faultstring><detail><%sFault xmlns="urn:vim25" xsi:type="%[2]s"/></detail></Fault>`,
		message, fault))
}

// The simulator grants every privilege and shuts any guest down. This answers before it, as vCenter would.
func withRefusals(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		method, err := simulator.UnmarshalBody(types.TypeFunc(), body)
		if err != nil {
			next.ServeHTTP(w, r)
			return
		}
		question, asks := method.Body.(*types.HasPrivilegeOnEntity)
		switch {
		case asks && hasFault(question.Entity, "no-privilege"):
			answers := ""
			for _, privilege := range question.PrivId {
				answers += fmt.Sprintf("<returnval>%t</returnval>", !isDenied(question.Entity, privilege))
			}
			reply(w, http.StatusOK,
				`<HasPrivilegeOnEntityResponse xmlns="urn:vim25">`+answers+`</HasPrivilegeOnEntityResponse>`)
		case isDenied(method.This, privileges[method.Name]):
			refuse(w, "NoPermission", "Permission to perform this operation was denied.")
		case method.Name == "ShutdownGuest" && hasFault(method.This, "vm-busy"):
			refuse(w, "InvalidState", "The operation is not allowed in the current state.")
		case method.Name == "ShutdownGuest" && hasFault(method.This, "no-tools"):
			refuse(w, "ToolsUnavailable", "Cannot complete operation because VMware Tools is not running.")
		default:
			next.ServeHTTP(w, r)
		}
	})
}
