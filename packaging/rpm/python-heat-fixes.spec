%{!?upstream_version: %global upstream_version %{version}%{?milestone}}
%global pypi_name heat-fixes
%global module heat_fixes

%global common_desc %{expand:
These plugins fix long-standing bugs of OpenStack Heat without changing it:
a growing group keeps its servers' ports, a stack can name the networks that
it creates, and a dry run lists what the update would do.}

Name:           python-%{pypi_name}
Version:        1.3.0
Release:        1%{?dist}
Summary:        Resource plugins that repair OpenStack Heat in place
License:        Apache-2.0
URL:            https://opendev.org/x/%{pypi_name}
# git archive --prefix=heat-fixes-VERSION/ -o heat-fixes-VERSION.tar.gz HEAD
Source0:        %{pypi_name}-%{upstream_version}.tar.gz
BuildArch:      noarch

BuildRequires:  openstack-heat-common >= 1:18.0.0
BuildRequires:  pyproject-rpm-macros
BuildRequires:  python3-devel

%description %{common_desc}

%package -n python3-%{pypi_name}
Summary:        %{summary}
Requires:       openstack-heat-common >= 1:18.0.0

%description -n python3-%{pypi_name} %{common_desc}

The package activates itself and restarts no engine: restart
every heat-engine after you install or remove it.

%prep
%autosetup -n %{pypi_name}-%{upstream_version}
# The build root's tox may be older, and would try to download a newer one.
sed -i /^minversion/d tox.ini

%generate_buildrequires
%pyproject_buildrequires -t -e %{default_toxenv}

%build
%pyproject_wheel

%install
%pyproject_install
PYTHONPATH=%{buildroot}%{python3_sitelib} %{python3} tools/sync_docs.py
# Heat's default plugin_dirs name this directory on every architecture.
install -d %{buildroot}%{_prefix}/lib/heat
ln -sr %{buildroot}%{python3_sitelib}/%{module}/plugin/heat_fixes_loader.py %{buildroot}%{_prefix}/lib/heat/
install -Dpm 644 docs/heat-fixes.1 %{buildroot}%{_mandir}/man1/heat-fixes.1

%check
%tox -e %{default_toxenv}

%files -n python3-%{pypi_name}
%license LICENSE
%doc CHANGELOG.md README.md docs
%{_bindir}/heat-fixes
%{_mandir}/man1/heat-fixes.1*
%dir %{_prefix}/lib/heat
%{_prefix}/lib/heat/heat_fixes_loader.py
%{python3_sitelib}/%{module}
%{python3_sitelib}/%{module}-*.dist-info

%changelog
* Sat Jan 02 2027 The heat-fixes maintainers <maintainers@heat-fixes.example> - 1.3.0-1
- Update to 1.3.0

* Thu Dec 31 2026 The heat-fixes maintainers <maintainers@heat-fixes.example> - 1.2.0-1
- Update to 1.2.0

* Sun Dec 27 2026 The heat-fixes maintainers <maintainers@heat-fixes.example> - 1.1.0-1
- Update to 1.1.0

* Fri Dec 25 2026 The heat-fixes maintainers <maintainers@heat-fixes.example> - 1.0.0-1
- First release
