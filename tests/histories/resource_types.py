# SPDX-License-Identifier: Apache-2.0
"""The resource types that histories use, and what Heat's template guide says of them."""

SERVER, INSTANCE, KEY_PAIR = "OS::Nova::Server", "AWS::EC2::Instance", "OS::Nova::KeyPair"
NET, SUBNET, PORT, TRUNK = "OS::Neutron::Net", "OS::Neutron::Subnet", "OS::Neutron::Port", "OS::Neutron::Trunk"
ROUTER, INTERFACE, ROUTE = "OS::Neutron::Router", "OS::Neutron::RouterInterface", "OS::Neutron::ExtraRoute"
FLOATING_IP, ASSOCIATION = "OS::Neutron::FloatingIP", "OS::Neutron::FloatingIPAssociation"
FIREWALL, RULE = "OS::Neutron::SecurityGroup", "OS::Neutron::SecurityGroupRule"
VOLUME, ATTACHMENT = "OS::Cinder::Volume", "OS::Cinder::VolumeAttachment"
BALANCER, LISTENER = "OS::Octavia::LoadBalancer", "OS::Octavia::Listener"
POOL, POOL_MEMBER = "OS::Octavia::Pool", "OS::Octavia::PoolMember"
RESOURCE_GROUP, SCALING_GROUP = "OS::Heat::ResourceGroup", "OS::Heat::AutoScalingGroup"
INSTANCE_GROUP, AWS_GROUP = "OS::Heat::InstanceGroup", "AWS::AutoScaling::AutoScalingGroup"
CHAIN, LAUNCH = "OS::Heat::ResourceChain", "AWS::AutoScaling::LaunchConfiguration"
ROUTE_SET = "OS::Neutron::ExtraRouteSet"
DEPLOYMENT, WAIT_CONDITION = "OS::Heat::SoftwareDeployment", "OS::Heat::WaitCondition"
FAILURE = "OS::Heat::TestResource"

SERVERS = (SERVER, INSTANCE)
# The groups whose members have random names, and the property that gives their number.
SCALING = {SCALING_GROUP: "desired_capacity", INSTANCE_GROUP: "Size", AWS_GROUP: "DesiredCapacity"}
SIZES = {**SCALING, RESOURCE_GROUP: "count"}
# The types that a failed check does not get replaced, as long as the cloud has them.
OUTLIVE_A_CHECK = {VOLUME, ATTACHMENT, BALANCER, LISTENER, POOL, POOL_MEMBER}
# The types whose physical ID is that of an object in the cloud, and the kind of that object.
KINDS = {
    SERVER: "server",
    INSTANCE: "server",
    KEY_PAIR: "keypair",
    NET: "network",
    SUBNET: "subnet",
    PORT: "port",
    TRUNK: "trunk",
    ROUTER: "router",
    FLOATING_IP: "floatingip",
    FIREWALL: "security_group",
    RULE: "rule",
    VOLUME: "volume",
    BALANCER: "loadbalancer",
    LISTENER: "listener",
    POOL: "pool",
    POOL_MEMBER: "member",
}
# The properties that are updated without replacement. So are all of a nested stack's. A volume is only ever given its
# own zone.
IN_PLACE = {
    SERVER: {"name", "flavor", "image", "networks"},
    INSTANCE: {"InstanceType", "NetworkInterfaces"},
    NET: {"name"},
    SUBNET: {"name", "allocation_pools"},
    PORT: {"name", "security_groups", "fixed_ips", "replacement_policy"},
    TRUNK: {"sub_ports", "admin_state_up", "description"},
    ROUTE_SET: {"routes"},
    ROUTER: {"name", "external_gateway_info"},
    FLOATING_IP: {"port_id"},
    ASSOCIATION: {"floatingip_id", "port_id"},
    FIREWALL: {"name", "rules"},
    VOLUME: {"name", "size", "read_only", "availability_zone"},
    ATTACHMENT: {"instance_uuid", "volume_id"},
    POOL: {"lb_algorithm", "session_persistence"},
    POOL_MEMBER: {"weight"},
    RESOURCE_GROUP: {"count", "resource_def"},
    SCALING_GROUP: {"desired_capacity", "min_size", "resource"},
    INSTANCE_GROUP: {"Size", "LaunchConfigurationName"},
    AWS_GROUP: {"DesiredCapacity", "LaunchConfigurationName"},
    CHAIN: {"resources"},
    DEPLOYMENT: {"input_values"},
}
# The properties in which another spelling of the same thing is a change, since Heat does not look them up.
AS_TEXT = {(SERVER, "security_groups"), (CHAIN, "resource_properties"), (SCALING_GROUP, "resource")}
AS_TEXT |= {(INSTANCE, "ImageId"), (LAUNCH, "ImageId"), (BALANCER, "vip_subnet"), (RULE, "security_group")}
