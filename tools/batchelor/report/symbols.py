"""The symbols that stand for the columns of the series and for the averages, on any axis."""

# The labels of an axis of time. The report can show these two in eddy turnovers.
TIME, AGE = "$t$", "$t - t_0$"
IN_TURNOVERS = {TIME: "$t/T_E$", AGE: "$(t - t_0)/T_E$"}

FLOW = {
    "energy": "E",
    "enstrophy": r"\langle\omega^2\rangle/2",
    "dissipation": r"\varepsilon",
    "injected_power": "P",
    "taylor_reynolds": r"R_\lambda",
    "integral_scale": "L",
    "kolmogorov_scale": r"\eta",
    "kmax_eta": r"k_{\max}\eta",
    "normalised_dissipation": r"\varepsilon L/u'^3",
    "derivative_skewness": r"S(\partial_x u)",
    "derivative_flatness": r"F(\partial_x u)",
    "froude": r"Fr = \varepsilon/(NE)",
    "buoyancy_reynolds": r"Re_b = \varepsilon/(\nu N^2)",
    "rossby": r"Ro = \varepsilon/(2\Omega E)",
    "mixing_efficiency": r"\varepsilon_P/(\varepsilon_P+\varepsilon)",
    "sorted_mixing_efficiency": r"M/(M+\varepsilon)",
    "mixing_coefficient": r"\Gamma = M/\varepsilon",
    "shear_mode_energy": r"E_\mathrm{shear}",
    "flux_ratio": r"\gamma = F_T/F_S",
    "eddy_diffusivity_ratio": "K_S/K_T",
    "dt": r"\Delta t",
    "deformation": r"\Delta t\,\max|\nabla u|",
}
SCALAR = {
    "mean": r"\langle\theta\rangle",
    "variance": r"\langle\theta'^2\rangle",
    "dissipation": r"\chi",
    "production": r"P_\theta",
    "reaction_rate": r"(d\langle\theta\rangle/dt)_\mathrm{reaction}",
    "time_scale_ratio": r"(2E/\varepsilon)\,/\,(\langle\theta'^2\rangle/\chi)",
    "normalised_dissipation": r"\chi L/(\langle\theta'^2\rangle u')",
    "batchelor_scale": r"\eta_B",
    "kmax_eta_b": r"k_{\max}\eta_B",
    "peclet": r"Pe = R_\lambda Sc",
    "nusselt": "Nu",
    "eddy_diffusivity": r"K_\theta",
    "skewness": r"S(\theta)",
    "flatness": r"F(\theta)",
    "gradient_skewness_along": r"S(\nabla_\parallel\theta)",
    "gradient_skewness_across": r"S(\nabla_\perp\theta)",
    "gradient_flatness": r"F(\nabla\theta)",
    "mixed_skewness": r"S_{u\theta}",
    "kraichnan_constant": "C_B",
}


def symbol(name: str, of_scalar: bool = False) -> str:
    """As TeX. A quantity that has no usual symbol gets the words of its name."""
    known = (SCALAR if of_scalar else FLOW).get(name)
    return f"${known}$" if known else name.replace("_", " ")
